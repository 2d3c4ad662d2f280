FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --profile dist --locked

FROM debian:bookworm-slim
# curl is for the health check.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home vmledger
COPY --from=build /source/target/dist/vmledger /usr/local/bin/
USER 10001
EXPOSE 8470
ENTRYPOINT ["vmledger"]
CMD ["serve"]
