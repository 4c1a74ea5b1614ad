import { operator } from "trueup";
import { clusters } from "./cluster.js";
import { listeners } from "./listener.js";
import { znodes } from "./znode.js";

export { ZookeeperCluster } from "./cluster.js";
export { Listener } from "./listener.js";
export { ZookeeperZnode } from "./znode.js";

export default operator({ name: "zookeeper-operator", controllers: [clusters, znodes, listeners] });
