FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
COPY vendor vendor
RUN npm ci
COPY . .
RUN npm run build && npm prune --omit=dev

FROM node:24-slim
WORKDIR /app
COPY --from=build /app/package.json package.json
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
# A number, or Kubernetes cannot tell that the user is not root.
USER 1000:1000
# The Deployment from `trueup manifests` adds the flags.
ENTRYPOINT ["node", "node_modules/.bin/trueup", "run", "dist/operator.js"]
