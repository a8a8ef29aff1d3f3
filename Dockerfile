FROM node:24-alpine AS build
WORKDIR /src
COPY package.json package-lock.json tsconfig.json ./
RUN npm ci --ignore-scripts
COPY hooks hooks
COPY schemas schemas
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:24-alpine
WORKDIR /app
COPY --from=build /src/package.json ./
COPY --from=build /src/node_modules node_modules
COPY --from=build /src/dist dist
COPY manifests manifests
USER 1000:1000
ENTRYPOINT ["node", "/app/dist/hooks/cli/main.js"]
CMD ["serve"]
