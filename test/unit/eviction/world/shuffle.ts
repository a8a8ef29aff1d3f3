/** A `pause` for a World, which shuffles the service's API calls. Most wait a little, and a few wait long. */
export const shuffler = (random) => async () => {
  for (let turns = random() ** 3 * 60; turns > 1; turns--) await undefined;
};
