// sRGB, CIELAB (D65, 2°) and CIEDE2000, for drawing only: the station does the judging.

const WHITE = [0.95046, 1, 1.08906];
const TO_XYZ = [[0.41239, 0.35758, 0.18048], [0.21264, 0.71517, 0.07219], [0.01933, 0.11919, 0.95053]];
const FROM_XYZ = [[3.24097, -1.53738, -0.49861], [-0.96924, 1.87597, 0.04156], [0.05563, -0.20398, 1.05697]];
const KNEE = 6 / 29;
const { atan2, cbrt, cos, exp, hypot, round, sin, sqrt, PI } = Math;

const times = (matrix, vector) => matrix.map((row) => row.reduce((sum, each, index) => sum + each * vector[index], 0));

export const hex = (srgb) => `#${srgb.map((each) => each.toString(16).padStart(2, "0")).join("")}`;

/** From either way of writing one in a rule. */
export const channels = (srgb) => (Array.isArray(srgb) ? srgb : srgb.match(/\w\w/g).map((each) => parseInt(each, 16)));

export function srgbToLab(srgb) {
  const linear = srgb.map((each) => each / 255).map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
  const [x, y, z] = times(TO_XYZ, linear)
    .map((each, index) => each / WHITE[index])
    .map((t) => (t > KNEE ** 3 ? cbrt(t) : t / (3 * KNEE ** 2) + 4 / 29));
  return [116 * y - 16, 500 * (x - y), 200 * (y - z)];
}

/** Clipped to what a screen can show. */
export function labToSrgb([l, a, b]) {
  const y = (l + 16) / 116;
  const xyz = [y + a / 500, y, y - b / 200].map((t, index) => WHITE[index] * (t > KNEE ? t ** 3 : 3 * KNEE ** 2 * (t - 4 / 29)));
  return times(FROM_XYZ, xyz)
    .map((c) => Math.min(1, Math.max(0, c)))
    .map((c) => round(255 * (c <= 0.0031308 ? 12.92 * c : 1.055 * c ** (1 / 2.4) - 0.055)));
}

const vividness = (chroma) => sqrt(chroma ** 7 / (chroma ** 7 + 25 ** 7));
const withinATurn = (radians) => radians - 2 * PI * Math.floor(radians / (2 * PI));

export function deltaE([l1, a1, b1], [l2, a2, b2]) {
  const stretch = 1.5 - vividness((hypot(a1, b1) + hypot(a2, b2)) / 2) / 2;
  const [c1, c2] = [hypot(a1 * stretch, b1), hypot(a2 * stretch, b2)];
  const h1 = atan2(b1, a1 * stretch);
  const turn = withinATurn(atan2(b2, a2 * stretch) - h1 + PI) - PI;
  const [hue, chroma, fromGrey] = [withinATurn(h1 + turn / 2), (c1 + c2) / 2, ((l1 + l2) / 2 - 50) ** 2];
  const weight =
    1 - 0.17 * cos(hue - PI / 6) + 0.24 * cos(2 * hue) + 0.32 * cos(3 * hue + PI / 30) - 0.2 * cos(4 * hue - 0.35 * PI);
  const rotation = -2 * vividness(chroma) * sin((PI / 3) * exp(-((((hue * 180) / PI - 275) / 25) ** 2)));
  const light = (l2 - l1) / (1 + (0.015 * fromGrey) / sqrt(20 + fromGrey));
  const strength = (c2 - c1) / (1 + 0.045 * chroma);
  const tint = (2 * sqrt(c1 * c2) * sin(turn / 2)) / (1 + 0.015 * chroma * weight);
  return sqrt(light ** 2 + strength ** 2 + tint ** 2 + rotation * strength * tint);
}
