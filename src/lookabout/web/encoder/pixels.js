// Resizing as Pillow does it, so that a graph sees here what it sees on the server.
// A picture is {width, height, channels, data}.

const WIDEST_ASPECT = 4;

// The twin of `images.Sizing.apply`.
export function sized(picture, { area_px: area, step_px: step, aspect }) {
  const own = Math.min(Math.max(picture.width / picture.height, 1 / WIDEST_ASPECT), WIDEST_ASPECT);
  const side = (ratio) => Math.round(Math.sqrt(area * ratio) / step) * step;
  const ratio = aspect ?? own;
  return resizeRowsAndTranspose(resizeRowsAndTranspose(picture, side(ratio)), side(1 / ratio));
}

function cubic(x) {
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

function resizeRowsAndTranspose({ width, height, channels, data }, length) {
  const result = new Uint8ClampedArray(length * height * 3);
  const scale = width / length;
  const stretch = Math.max(scale, 1);
  for (let x = 0; x < length; x++) {
    const centre = (x + 0.5) * scale;
    const first = Math.max(Math.floor(centre - 2 * stretch + 0.5), 0);
    const count = Math.min(Math.floor(centre + 2 * stretch + 0.5), width) - first;
    const weights = Float64Array.from({ length: count }, (_, n) =>
      cubic(Math.abs(first + n + 0.5 - centre) / stretch),
    );
    const total = weights.reduce((sum, weight) => sum + weight);
    for (let y = 0; y < height; y++) {
      for (let colour = 0; colour < 3; colour++) {
        const start = (y * width + first) * channels + colour;
        let sum = 0;
        for (let n = 0; n < count; n++) sum += weights[n] * data[start + n * channels];
        result[(x * height + y) * 3 + colour] = Math.floor(sum / total + 0.5);
      }
    }
  }
  return { width: height, height: length, channels: 3, data: result };
}
