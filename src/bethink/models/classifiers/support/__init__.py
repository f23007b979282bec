"""The classifiers that read a support conversation: what a user reports, and which sentences propose a step."""
