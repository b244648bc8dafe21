// Reading the downlink's containers: the twin of phone/files.py.

const ARRAYS = { U8: Uint8Array, I32: Int32Array, F32: Float32Array, F64: Float64Array };

function fromHalf(bits) {
  const exponent = (bits >> 10) & 31;
  const size = exponent ? (1024 + (bits & 1023)) * 2 ** (exponent - 25) : (bits & 1023) * 2 ** -24;
  return bits >> 15 ? -size : size;
}

export function parseJson(bytes) {
  return JSON.parse(new TextDecoder().decode(bytes));
}

// Safetensors, as flat arrays by name.
export function readTensors(buffer) {
  const start = 8 + new DataView(buffer).getUint32(0, true);
  const tensors = {};
  for (const [name, { dtype, data_offsets: at }] of Object.entries(
    parseJson(buffer.slice(8, start)),
  )) {
    const bytes = buffer.slice(start + at[0], start + at[1]);
    if (dtype === "F16") tensors[name] = Float32Array.from(new Uint16Array(bytes), fromHalf);
    else if (dtype === "I64") tensors[name] = Float64Array.from(new BigInt64Array(bytes), Number);
    else tensors[name] = new ARRAYS[dtype](bytes);
  }
  return tensors;
}

export async function unpackFile(buffer) {
  const stream = new Blob([buffer]).stream().pipeThrough(new DecompressionStream("deflate"));
  const tensors = readTensors(await new Response(stream).arrayBuffer());
  return { ...tensors, header: parseJson(tensors.header) };
}

// The inner product of each of a file's four-bit rows with a signature.
export function similarities({ shape: [count, width], levels, steps, counts, gaps }, signature) {
  const value = (n) => (n & 1 ? levels[n >> 1] & 15 : levels[n >> 1] >> 4) - 7.5;
  const scores = new Float64Array(count);
  const plane = gaps ? gaps.length / 4 : 0;
  for (let row = 0, n = 0, column = 0; row < count; row++) {
    if (gaps) {
      for (const end = n + counts[row]; n < end; n++) {
        column = (column + gaps[n] + (gaps[plane + n] << 8) + (gaps[2 * plane + n] << 16)) % width;
        scores[row] += value(n) * steps[row] * signature[column];
      }
    } else {
      for (column = 0; column < width; column++, n++) {
        scores[row] += value(n) * steps[column] * signature[column];
      }
    }
  }
  return scores;
}

// Places in `values`, from the highest to the lowest.
export function ranking(values) {
  return [...values.keys()].sort((a, b) => values[b] - values[a]);
}
