/** How one control writes. docs/performance.md says what each is for. */
export interface Style {
  /** `trueup`: its verb for each kind, and its labels and annotations. `trueup-post`: but every create is a POST. */
  verbs: "post" | "apply" | "trueup" | "trueup-post";
  /** With trueup's preconditions, and the whole parent in each status. */
  isGuarded?: true;
  /** One kind after another, for as many parents at once as an operator has workers. */
  isOrdered?: true;
}

export const styles = {
  post: { verbs: "post" },
  apply: { verbs: "apply" },
  marked: { verbs: "trueup" },
  guarded: { verbs: "trueup", isGuarded: true },
  "guarded-post": { verbs: "trueup-post", isGuarded: true },
  ordered: { verbs: "trueup", isGuarded: true, isOrdered: true },
} satisfies Record<string, Style>;

export type StyleName = keyof typeof styles;

export function hasMarks({ verbs }: Style): boolean {
  return verbs.startsWith("trueup");
}
