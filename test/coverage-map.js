// What `make coverage` reports on, whichever test runs.
export default () => ['{hooks,schemas}/**/*.ts'];
