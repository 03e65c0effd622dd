# podman build --tag rowstash .
FROM debian:12-slim AS build
COPY . /source
RUN /source/scripts/package

FROM debian:12-slim
RUN --mount=type=bind,from=build,source=/source/build-package,target=/package \
    apt-get update && \
    apt-get install --yes --no-install-recommends ca-certificates /package/rowstash_*.deb && \
    rm -rf /var/lib/apt/lists/*
# A number, so that Kubernetes can see that it is not root.
USER 65532:65532
ENV ROWSTASH_LISTEN=0.0.0.0:3307
EXPOSE 3307
ENTRYPOINT ["rowstash"]
