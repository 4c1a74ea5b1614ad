import type { KubeObject, ObjectMeta } from "./object.js";

/** The metadata of a template, such as a Deployment's pods. The server assigns none of it, so all of it is optional. */
export interface NestedMeta extends Partial<ObjectMeta> {
  generateName?: string;
}

/** An object written inside another, such as the claims of a StatefulSet. */
export type Nested<O extends KubeObject> = Omit<O, keyof KubeObject> & {
  apiVersion?: O["apiVersion"];
  kind?: O["kind"];
  metadata?: NestedMeta;
};
