// Dropped files go to the server in batches, as a request for each of 50,000 files is slow.

/**
 * Cut a list into runs that keep within both limits. A larger file gets a run of its own.
 * @template {{ size: number }} T
 * @param {T[]} files
 * @param {{ bytes: number, count: number }} limits
 * @returns {T[][]}
 */
export function batchesOf(files, limits) {
  /** @type {T[][]} */
  const batches = [];
  let bytes = 0;
  for (const file of files) {
    const last = batches.at(-1);
    if (last && last.length < limits.count && bytes + file.size <= limits.bytes) {
      last.push(file);
      bytes += file.size;
    } else {
      batches.push([file]);
      bytes = file.size;
    }
  }
  return batches;
}
