// undici's main module also loads its fetch, WebSocket and mocks, and through them the copy of undici inside Node. An
// operator would pay for that with a tenth of its memory. These paths are not documented, so package.json holds the
// minor version.

import type * as undici from "undici";
// @ts-expect-error: only the main module has types.
import methods from "undici/lib/api/index.js";
// @ts-expect-error: as above.
import connectorBuilder from "undici/lib/core/connect.js";
// @ts-expect-error: as above.
import Dispatcher from "undici/lib/dispatcher/dispatcher.js";
// @ts-expect-error: as above.
import UntypedPool from "undici/lib/dispatcher/pool.js";
// @ts-expect-error: as above.
import UntypedProxyAgent from "undici/lib/dispatcher/proxy-agent.js";

// As the main module does. A tunnel through a proxy needs `connect`, and the fault proxy `request`.
Object.assign((Dispatcher as typeof undici.Dispatcher).prototype, methods);

export const buildConnector = connectorBuilder as typeof undici.buildConnector;
export const Pool = UntypedPool as typeof undici.Pool;
export const ProxyAgent = UntypedProxyAgent as typeof undici.ProxyAgent;
