// Addresses are relative, so each one carries the token in the page's own path.

async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The review does not answer. If it has stopped, run fetometry review again.");
  });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return response;
}

export async function json(path, body) {
  return (await request(path, body && { method: "POST", body: JSON.stringify(body) })).json();
}

export async function download(path) {
  const response = await request(path);
  const link = document.createElement("a");
  link.download = response.headers.get("Content-Disposition").match(/"(.*)"/)[1];
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

const CACHED_FRAMES = 24;
const frames = new Map();

async function fetchFrame(path) {
  const response = await request(path);
  const image = new Image();
  image.src = URL.createObjectURL(await response.blob());
  await image.decode();
  const screen = JSON.parse(response.headers.get("X-Screen"));
  return { ...screen, url: image.src, width: image.naturalWidth, height: image.naturalHeight * screen.aspect };
}

/** A frame's image, with its size and panes in square pixels. */
export function frame(file, number) {
  const path = `files/${file}/frames/${number}`;
  const loading = frames.get(path) ?? fetchFrame(path);
  frames.delete(path);
  frames.set(path, loading);
  loading.catch(() => frames.delete(path));
  if (frames.size > CACHED_FRAMES) {
    const [oldestPath, oldest] = frames.entries().next().value;
    frames.delete(oldestPath);
    oldest.then((old) => URL.revokeObjectURL(old.url), () => {});
  }
  return loading;
}

export const vocabulary = await json("vocabulary");
