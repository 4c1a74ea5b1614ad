import { Agent, type RequestOptions } from "node:https";
import { type Configuration, createConfiguration, type KubeConfig, ServerConfiguration } from "@kubernetes/client-node";

/** What `makeApiClient` would use, but with one agent for all requests, where the library makes one for each. */
export async function keptAlive(config: KubeConfig): Promise<Configuration> {
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options);
  const agent = new Agent({ ca: options.ca, cert: options.cert, key: options.key, keepAlive: true });
  return createConfiguration({
    baseServer: new ServerConfiguration(config.getCurrentCluster()?.server ?? "", {}),
    authMethods: { default: config },
    promiseMiddleware: [
      {
        pre: async (request) => {
          request.setAgent(agent);
          return request;
        },
        post: async (response) => response,
      },
    ],
  });
}
