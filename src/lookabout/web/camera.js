// Pictures, from the camera or a file, as canvases no larger than any engine uses.

import { element } from "./dom.js";

const WORKING_SIDE_PX = 512;
const JPEG_QUALITY = 0.8;

function shrunk(source, width, height) {
  const scale = Math.min(WORKING_SIDE_PX / Math.max(width, height), 1);
  const [across, down] = [width, height].map((side) => Math.max(Math.round(side * scale), 1));
  const canvas = element("canvas", { width: across, height: down });
  const pen = canvas.getContext("2d", { willReadFrequently: true });
  Object.assign(pen, { fillStyle: "white", imageSmoothingQuality: "high" });
  pen.fillRect(0, 0, across, down);
  pen.drawImage(source, 0, 0, across, down);
  return canvas;
}

// Null for a format that this browser cannot read.
export async function pictureOf(file) {
  const bitmap = await createImageBitmap(file).catch(() => null);
  return bitmap && shrunk(bitmap, bitmap.width, bitmap.height);
}

export function smallJpeg(canvas) {
  return new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", JPEG_QUALITY));
}

export async function startCamera(video, orientation) {
  const wanted = { facingMode: "environment", width: { ideal: 1280 }, height: { ideal: 960 } };
  video.srcObject = await navigator.mediaDevices.getUserMedia({ video: wanted });
  // Some Samsung phones open the ultra-wide lens. Android's camera 0 is the main one.
  const devices = await navigator.mediaDevices.enumerateDevices();
  const main = devices.find(({ label }) => /^camera2? 0, facing back/.test(label));
  const [track] = video.srcObject.getVideoTracks();
  if (main && track.label !== main.label) {
    track.stop();
    const exact = { ...wanted, deviceId: { exact: main.deviceId } };
    video.srcObject = await navigator.mediaDevices.getUserMedia({ video: exact });
  }
  await video.play();
  return {
    take: () => shrunk(video, video.videoWidth, video.videoHeight),
    direction: () => ({ yaw: orientation.yaw, compass: orientation.compass }),
  };
}
