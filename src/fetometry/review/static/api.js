// Addresses are relative, so each one carries the token in the page's own path.

async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The review has stopped, so nothing more is saved. Run fetometry review again.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export async function json(path, method = "GET", body = undefined) {
  return (await request(path, { method, body: body && JSON.stringify(body) })).json();
}

export async function download(path) {
  const response = await request(path);
  const link = document.createElement("a");
  link.download = response.headers.get("Content-Disposition").match(/"(.*)"/)[1];
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

const CACHED_FRAMES = 16;
const frames = new Map();

async function fetchFrame(path) {
  const image = new Image();
  image.src = URL.createObjectURL(await (await request(path)).blob());
  await image.decode();
  return image;
}

export function frameImage(number, frame) {
  const path = `scans/${number}/frames/${frame}`;
  const image = frames.get(path) ?? fetchFrame(path);
  frames.delete(path);
  frames.set(path, image);
  image.catch(() => frames.delete(path));
  if (frames.size > CACHED_FRAMES) {
    const [oldestPath, oldest] = frames.entries().next().value;
    frames.delete(oldestPath);
    oldest.then((old) => URL.revokeObjectURL(old.src), () => {});
  }
  return image;
}
