import { operator } from "trueup";
import { shards } from "./shard.js";
import { tableGroups } from "./table-group.js";

export { Shard } from "./shard.js";
export { TableGroup } from "./table-group.js";

export default operator({ name: "tablegroup-operator", controllers: [tableGroups, shards] });
