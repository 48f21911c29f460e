// What the server last said of itself and its store, as `/api/status` gives it.

export const status = {};
