// What the server last said of itself and its store, as `/api/status` gives it.

export const status = {};

/** The rows of all sources that were `kept`, `filtered`, `rejected` and so on. */
export const rowsRead = (outcome) =>
  status.sources.reduce((sum, source) => sum + source.account[outcome], 0);
