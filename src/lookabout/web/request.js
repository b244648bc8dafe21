// `fetch`, with every failure as an error that can be shown.

const TIMEOUT_MS = 30000;

export class RequestError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export async function request(url, options = {}) {
  let response;
  try {
    response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS), ...options });
  } catch {
    throw new RequestError("No connection to the server.", 0);
  }
  if (response.ok) return response;
  const { detail = response.statusText } = await response.json().catch(() => ({}));
  throw new RequestError(`${detail.charAt(0).toUpperCase()}${detail.slice(1)}.`, response.status);
}

export async function requestJson(url, options) {
  return (await request(url, options)).json();
}
