FROM node:22-slim AS build
WORKDIR /opt/millrace
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-fund
COPY . .
# The copies keep the modes of the clone, and the image must work for any user.
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-fund \
  && rm -r plugins scripts services wasm node_modules/.cache && chmod -R a+rX package.json deploy dist proto

FROM node:22-slim
COPY --from=build /opt/millrace /opt/millrace
RUN chmod 755 /opt/millrace/deploy/container-entry.mjs \
  && ln -s /opt/millrace/deploy/container-entry.mjs /usr/local/bin/mr \
  && mkdir -m 1777 /state /work
USER 1000:1000
WORKDIR /work
EXPOSE 50051 8080
ENTRYPOINT ["mr"]
CMD ["--help"]
