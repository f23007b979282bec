"""The systems under test, behind one interface. Each is imported only in the process that runs it."""

import os
import tempfile
from pathlib import Path

MULTILINGUAL = "ibm-granite/granite-embedding-107m-multilingual"
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"


def spoken(message: dict) -> str:
    return f"{message['name']}: {message['content']}" if message.get("name") else message["content"]


class Bethink:
    def __init__(self, folder: Path, model: str) -> None:
        from bethink import Memory

        self.memory = Memory(folder / "memory.db", embedder=model)
        self.scope = self.memory.user("u")

    def add(self, message: dict) -> None:
        self.scope.add({k: v for k, v in message.items() if k != "session"}, session=message["session"])

    def load(self, messages: list[dict]) -> None:
        from bethink.evaluate import runs, sets

        runs.load(self.scope, sets.Conversation(id="", messages=messages, questions=[]))

    def settle(self) -> None:
        self.memory.flush()

    def search(self, query: str, most: int) -> list[str]:
        return [hit.message_id for hit in self.scope.recall(query).hits]

    def prompt(self, query: str) -> None:
        self.scope.context(query, session="new")

    def embed(self, query: str) -> None:
        self.memory._services.embedder.embed([query], query=True)

    def close(self) -> None:
        self.memory.close()


class Peer:
    def load(self, messages: list[dict]) -> None:
        for message in messages:
            self.add(message)

    def settle(self) -> None:
        """A peer has indexed a message by the time that it is added."""

    def close(self) -> None:
        pass


class Mem0(Peer):
    """With no LLM (`infer=False`), and with its BM25 and lemmatiser on."""

    def __init__(self, folder: Path, model: str) -> None:
        os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=tempfile.mkdtemp())
        import mem0
        from fastembed.sparse.bm25 import Bm25
        from spacy.lang.en import STOP_WORDS

        vectors = {"path": str(folder), "on_disk": True, "embedding_model_dims": 384}
        config = {
            "embedder": {"provider": "huggingface", "config": {"model": model}},
            "vector_store": {"provider": "qdrant", "config": vectors},
            "llm": {"provider": "openai", "config": {"api_key": "never called"}},
            "history_db_path": str(folder / "history.db"),
        }
        self.memory = mem0.Memory.from_config(config)
        # All that its BM25 would download is a list of stop words.
        encoder = Bm25("Qdrant/bm25", specific_model_path=str(folder), stopwords=STOP_WORDS)
        self.memory.vector_store._bm25_encoder = encoder

    def add(self, message: dict) -> None:
        turn = {"role": message["role"], "content": spoken(message)}
        self.memory.add([turn], user_id="u", infer=False, metadata={"source": message["id"]})

    def search(self, query: str, most: int) -> list[str]:
        found = self.memory.search(query, top_k=most, filters={"user_id": "u"})
        return [result["metadata"]["source"] for result in found["results"]]


class MemPalace(Peer):
    """It always embeds with the English MiniLM, as ONNX."""

    def __init__(self, folder: Path, model: str) -> None:
        os.environ["ANONYMIZED_TELEMETRY"] = "False"
        from chromadb.utils.embedding_functions import ONNXMiniLM_L6_V2
        from huggingface_hub import snapshot_download
        from mempalace import palace

        # Chroma fetches the model from its own bucket. The hub has the same weights.
        hub, home = Path(snapshot_download("Xenova/all-MiniLM-L6-v2")), Path(tempfile.mkdtemp())
        (home / "onnx").mkdir()
        for file in (hub / "onnx" / "model.onnx", *hub.glob("*.json"), *hub.glob("*.txt")):
            (home / "onnx" / file.name).symlink_to(file.resolve())
        ONNXMiniLM_L6_V2.DOWNLOAD_PATH = home
        self.path = str(folder)
        self.collection = palace.get_collection(self.path)

    def add(self, message: dict) -> None:
        self.load([message])

    def load(self, messages: list[dict]) -> None:
        for batch in (messages[at : at + 256] for at in range(0, len(messages), 256)):
            places = [{"wing": "u", "room": "chat", "source_file": message["id"]} for message in batch]
            self.collection.add(ids=[m["id"] for m in batch], documents=list(map(spoken, batch)), metadatas=places)

    def search(self, query: str, most: int) -> list[str]:
        from mempalace import searcher

        found = searcher.search_memories(query, self.path, n_results=most, candidate_strategy="union", lang="en")
        return [result["source_path"] for result in found["results"]]


SYSTEMS = {"bethink": Bethink, "mem0": Mem0, "MemPalace": MemPalace}
PEERS = ("mem0", "MemPalace")
