# Settings come from deploy/.env; see docs/deployment.md.
services:
  rlboard:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [rlboard, --project, team, --host, 0.0.0.0, --port, "8501"]
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
      RLBOARD_STORE: ${RLBOARD_STORE:-postgresql://rlboard@postgres/rlboard}
      RLBOARD_PATHS: ${RLBOARD_PATHS:-/logs}
      RLBOARD_TOKEN: ${RLBOARD_TOKEN:?set it in deploy/.env}
      # To rlboard, an empty value is the same as none.
      DATABASE_URL: ${DATABASE_URL:-}
      RLBOARD_READ_TOKEN: ${RLBOARD_READ_TOKEN:-}
      RLBOARD_WRITE_TOKEN: ${RLBOARD_WRITE_TOKEN:-}
      RLBOARD_NO_AUTH: ${RLBOARD_NO_AUTH:-}
      RLBOARD_CORS_ORIGINS: ${RLBOARD_CORS_ORIGINS:-}
      RLBOARD_SERVERS: ${RLBOARD_SERVERS:-}
      API_BASE_URL: ${API_BASE_URL:-}
      API_TOKEN: ${API_TOKEN:-}
      RLBOARD_WEBHOOK_URL: ${RLBOARD_WEBHOOK_URL:-}
      RLBOARD_PUBLIC_URL: ${RLBOARD_PUBLIC_URL:-}
      RLBOARD_CACHE_MB: ${RLBOARD_CACHE_MB:-}
      RLBOARD_QUIET_MINUTES: ${RLBOARD_QUIET_MINUTES:-}
      RLBOARD_KEEP_TOOL_CONTENT: ${RLBOARD_KEEP_TOOL_CONTENT:-}
      RL_ENABLED: ${RL_ENABLED:-}
      RL_KEYWORDS: ${RL_KEYWORDS:-}
      RL_REWARD: ${RL_REWARD:-}
      RLBOARD_DECIMAL: ${RLBOARD_DECIMAL:-}
      RLBOARD_DAY_FIRST: ${RLBOARD_DAY_FIRST:-}
      RLBOARD_ENCODING: ${RLBOARD_ENCODING:-}
      RLBOARD_SHEET: ${RLBOARD_SHEET:-}
    ports:
      - 127.0.0.1:8501:8501  # For the proxy on this machine.
    volumes:
      - data:/data
      - ${LOGS:?set it in deploy/.env}:/logs:ro
    depends_on:
      postgres:
        condition: service_healthy
    restart: unless-stopped

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: rlboard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, rlboard]
      interval: 5s
      retries: 12
    restart: unless-stopped

volumes:
  data:
  postgres:
