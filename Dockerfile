# Run `npm ci` first, which builds the bundle. Then: docker build -t lastrites:VERSION .
ARG BASE=node:24-alpine
FROM ${BASE}
COPY dist/lastrites.cjs dist/THIRD-PARTY-NOTICES LICENSE /app/
# By number, so that the kubelet can tell that it is not root.
USER 65532:65532
ENTRYPOINT ["node", "/app/lastrites.cjs"]
CMD ["operator"]
