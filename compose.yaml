# The demo shop on PostgreSQL, served at http://localhost:8777/mcp under a role that can only read.
# The passwords are for this demo alone: the database has no port outside the containers.
services:
  database:
    image: postgres:18
    environment: { POSTGRES_DB: shop, POSTGRES_PASSWORD: demo-owner }
    configs: [{ source: reader, target: /docker-entrypoint-initdb.d/reader.sql }]
    healthcheck: { test: [CMD, pg_isready, -h, 127.0.0.1, -U, postgres], interval: 1s, retries: 30 }
  seed:
    build: .
    command: [demo, --into, "postgres://postgres:demo-owner@database/shop"]
    depends_on: { database: { condition: service_healthy } }
  sqlward:
    build: .
    command: [--http, "0.0.0.0:8777", --allow-all]
    environment:
      SQLWARD_DATABASE: postgres://reader:demo-reader@database/shop
      SQLWARD_TOKEN: ${SQLWARD_TOKEN:?choose a token}
    ports: ["127.0.0.1:8777:8777"]
    depends_on: { seed: { condition: service_completed_successfully } }

configs:
  reader:
    content: |
      CREATE ROLE reader LOGIN PASSWORD 'demo-reader';
      ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO reader;
