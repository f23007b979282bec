# Two servers and two workers on PostgreSQL and Valkey. docs/deployment.md says how to start it.
name: bethink

x-bethink: &bethink
  build: .
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 40s # longer than shutdown_seconds
  volumes: ["models:/data"]
  depends_on:
    postgres: { condition: service_healthy }
    valkey: { condition: service_started }
  # Every BETHINK_ setting in .env reaches servers and workers alike.
  env_file: [{ path: .env, required: false }]
  environment:
    BETHINK_DB: postgresql://bethink:${DATABASE_PASSWORD:?put it in .env}@postgres/bethink
    BETHINK_REDIS: redis://:${VALKEY_PASSWORD:?put it in .env}@valkey
    POSTGRES_PASSWORD: "" # the superuser's is not theirs to know

x-server: &server
  <<: *bethink
  command: [serve, --no-background]
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8377/readyz', timeout=15)"]
    start_period: 10m # the first start downloads the embedder

services:
  # They speak plain HTTP, so only this machine may reach them. Put a load balancer with TLS in front.
  server-a:
    <<: *server
    ports: ["127.0.0.1:8377:8377"]

  server-b:
    <<: *server
    ports: ["127.0.0.1:8378:8377"]

  worker:
    <<: *bethink
    command: [worker]
    deploy: { replicas: 2 }

  postgres:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    # Recycled log files keep erased text until they happen to be overwritten.
    command: [postgres, -c, max_connections=200, -c, wal_recycle=off]
    shm_size: 1g
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it in .env}
      DATABASE_PASSWORD: ${DATABASE_PASSWORD:?put it in .env}
    volumes: ["postgres:/var/lib/postgresql"]
    configs: [{ source: role, target: /docker-entrypoint-initdb.d/bethink.sql }]
    healthcheck:
      # By TCP, which it does not answer while it is being set up.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, postgres]
      interval: 2s
      retries: 60

  valkey:
    image: valkey/valkey:9
    restart: unless-stopped
    user: valkey
    # It holds users' words, so it writes nothing to disk.
    command:
      - valkey-server
      - --requirepass
      - ${VALKEY_PASSWORD:?put it in .env}
      - --save
      - ""
      - --maxmemory
      - 1gb
      - --maxmemory-policy
      - allkeys-lru

  # Optional, in place of pgvector. Add BETHINK_QDRANT=http://qdrant:6333 and COMPOSE_PROFILES=qdrant to .env.
  qdrant:
    image: qdrant/qdrant:latest-unprivileged
    profiles: [qdrant]
    restart: unless-stopped
    environment:
      QDRANT__SERVICE__API_KEY: ${BETHINK_QDRANT_KEY:?put it in .env}
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes: ["qdrant:/qdrant/storage"]

configs:
  role:
    content: |
      \getenv password DATABASE_PASSWORD
      CREATE ROLE bethink LOGIN PASSWORD :'password';
      CREATE DATABASE bethink OWNER bethink;
      \connect bethink
      CREATE EXTENSION vector;

volumes:
  models:
  postgres:
  qdrant:
