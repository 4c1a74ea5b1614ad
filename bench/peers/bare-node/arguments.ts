import { type Style, type StyleName, styles } from "./styles.js";

const [parents, name, requests] = process.argv.slice(2);

export const parentsAtOnce = Number(parents);
export const style: Style = styles[name as StyleName];
export const connections = Number(requests);
