# A relay behind Caddy, which obtains the certificate. See docs/relay.md.
name: presence-relay

services:
  relay:
    build:
      context: ../..
      dockerfile: ops/container/Containerfile
    restart: unless-stopped
    environment:
      PRESENCE_RELAY_URL: https://${RELAY_HOST:?set RELAY_HOST to the relay's domain name}
      PRESENCE_RELAY_BEHIND_PROXY: "true"
      PRESENCE_RELAY_TOKEN_FILE: /secrets/tokens
      PRESENCE_RELAY_METRICS: 0.0.0.0:9340
    ports:
      - 127.0.0.1:9340:9340
    volumes:
      # The folder, because a mounted file would not follow an editor's rename.
      - ./secrets:/secrets:ro
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    mem_limit: 4g
    ulimits:
      nofile: 65536

  caddy:
    image: docker.io/library/caddy:2
    restart: unless-stopped
    environment:
      RELAY_HOST: ${RELAY_HOST}
    ports:
      - 80:80
      - 443:443
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data

volumes:
  certificates:
