/** A deep copy in which every value has passed through `change`, innermost first. */
export const mapFields = <T>(tree: T, change: (key: string, value: unknown) => unknown) =>
  JSON.parse(JSON.stringify(tree), change) as T;
