// Calls to the service. Addresses are relative, so that a proxy may put it under a prefix.

export class Failure extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value.trim()),
  clear: () => sessionStorage.removeItem("token"),
};

// Browsers resolve "." and ".." in an address, however escaped. The service trims the space.
export const speakerPath = (name) =>
  `speakers/${encodeURIComponent(/^\.\.?$/.test(name) ? `${name} ` : name.toWellFormed())}`;

// `fields` is a list of [name, value], where a name may repeat.
export async function call(method, path, fields) {
  const body = fields && new FormData();
  for (const [name, value] of fields ?? []) body.append(name, value);
  const headers = { Authorization: `Bearer ${token.get()?.replace(/[^!-~]/g, " ")}` };
  const response = await fetch(path, { method, headers, body }).catch(() => {
    throw new Failure("unreachable", "The service does not answer. Is it still running?");
  });
  const reply = await response.json().catch(() => {
    throw new Failure("bad_reply", `The server answered with status ${response.status}.`);
  });
  if (response.status === 401) dispatchEvent(new Event("unauthorised"));
  if (!response.ok) throw new Failure(reply.error, reply.message);
  return reply;
}
