# Settings come from deploy/.env; see docs/deployment.md.
services:
  rlboard:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [rlboard, /logs, --project, team, --host, 0.0.0.0, --port, "8501"]
    environment:
      RLBOARD_STORE: postgresql://rlboard@postgres/rlboard
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
      RLBOARD_TOKEN: ${RLBOARD_TOKEN:?set it in deploy/.env}
      RLBOARD_READ_TOKEN: ${RLBOARD_READ_TOKEN:-}
      RLBOARD_WRITE_TOKEN: ${RLBOARD_WRITE_TOKEN:-}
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
