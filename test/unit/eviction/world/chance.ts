// Seeded disorder for a World.

/** A `pause` that shuffles the service's API calls. Most wait a little, and a few wait long. */
export const shuffler = (random) => async () => {
  for (let turns = random() ** 3 * 60; turns > 1; turns--) await undefined;
};

/** A `fault` that fails this share of the service's API calls. It spares Events, which the tests judge by. */
export const flakyApi =
  (random, rate) =>
  ({ path }) =>
    !path.includes('/events') && random() < rate && [429, 500, 'lost'][Math.floor(random() * 3)];
