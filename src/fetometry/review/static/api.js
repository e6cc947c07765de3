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

/** Remembers the last images that `load` gave, each with an object URL to let go of. */
function remembering(count, load) {
  const known = new Map();
  return (path) => {
    const loading = known.get(path) ?? load(path);
    known.delete(path);
    known.set(path, loading);
    loading.catch(() => known.delete(path));
    if (known.size > count) {
      const [oldestPath, oldest] = known.entries().next().value;
      known.delete(oldestPath);
      oldest.then((old) => URL.revokeObjectURL(old.url), () => {});
    }
    return loading;
  };
}

const frameAt = remembering(24, async (path) => {
  const response = await request(path);
  const image = new Image();
  image.src = URL.createObjectURL(await response.blob());
  await image.decode();
  const screen = JSON.parse(response.headers.get("X-Screen"));
  return { ...screen, url: image.src, width: image.naturalWidth, height: image.naturalHeight * screen.aspect };
});

/** A frame's image, with its size and panes in square pixels. */
export const frame = (file, number) => frameAt(`files/${file}/frames/${number}`);

export const thumbnail = remembering(600, async (path) => ({ url: URL.createObjectURL(await (await request(path)).blob()) }));

export const vocabulary = await json("vocabulary");
