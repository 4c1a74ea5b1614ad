export { Bundle } from "../../bench/operator.js";
