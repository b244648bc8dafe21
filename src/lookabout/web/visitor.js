// The visitor's page: wires the camera, the sensors and the buttons to a visit.

import { hideAnswer, showAnswer, showSent } from "./answer.js";
import { pictureOf, startCamera } from "./camera.js";
import { $, formatBytes } from "./dom.js";
import { Encoder } from "./encoder/client.js";
import { startPanorama } from "./panorama.js";
import { requestJson } from "./request.js";
import { Orientation, Position, signedDeg } from "./sensors.js";
import { followTurn, hideTurn, showTurn } from "./turn.js";
import { Visit } from "./visit.js";

// After this long, the visitor has probably walked on.
const LONGEST_PAUSE_MS = 3 * 60 * 1000;
const NO_POSITION_KEY = "lookabout-no-position";
const PRIVATE_KEY = "lookabout-private";

const orientation = new Orientation();
const position = new Position();
const encoder = new Encoder(showDownload);
let about = null;
let viewfinder = null;
let visit = new Visit(position, showSent);
let last = { yaw: null, at: 0, isSettled: false };

async function aboutIndex() {
  about ??= await requestJson("api/about");
  // GPS says nothing about a plan or a catalogue, so there it is not asked for.
  $("position-setting").hidden = about.frame !== "earth";
  return about;
}

function say(text) {
  $("status").textContent = text;
}

// Runs one step, by default with the buttons off. If it fails, the same step can be tried again.
async function attempt(doing, step, blocks = true) {
  if (blocks) $("actions").disabled = true;
  $("retry").hidden = true;
  say(doing);
  try {
    await step();
    say("");
  } catch (error) {
    say(error.message);
    $("retry").hidden = ![0, 429, 503].includes(error.status);
    $("retry").onclick = () => attempt(doing, step, blocks);
  } finally {
    if (blocks) $("actions").disabled = false;
    $("download").hidden = true;
  }
}

function look(picture, { yaw = null, compass = null } = {}) {
  if (last.isSettled || Date.now() - last.at > LONGEST_PAUSE_MS) startOver();
  const turned = yaw === null || last.yaw === null ? null : signedDeg(yaw - last.yaw);
  const shot = { ...picture, angles: { heading: compass, turned_deg: turned } };
  let answer = null; // If only the advice fails, a second try must not count the look twice.
  return attempt("Looking…", async () => {
    // The switch alone decides, so no picture leaves while the encoder is missing or broken.
    answer ??= await ($("private").checked
      ? visit.lookByPacket(encoder, shot)
      : visit.lookByPhoto(shot));
    last = { yaw, at: Date.now(), isSettled: answer.found };
    hideTurn();
    showAnswer(answer, await aboutIndex());
    $("start-over").hidden = false;
    if (!answer.found) advise(await visit.advice());
  });
}

function advise(advice) {
  showTurn(advice, last.yaw);
  follow();
  scrollTo({ top: 0 });
}

function follow() {
  followTurn(viewfinder?.direction().yaw ?? null);
}

function startOver() {
  visit = new Visit(position, showSent);
  last = { yaw: null, at: 0, isSettled: false };
  hideTurn();
  hideAnswer();
  $("start-over").hidden = true;
}

function useViewfinder(chosen, shown) {
  viewfinder = chosen;
  shown.hidden = false;
  $("welcome").hidden = $("start").hidden = true;
  $("look").hidden = false;
}

function usePosition(isWanted) {
  $("position").checked = isWanted;
  if (!isWanted) return position.stop();
  position.start(() => {
    usePosition(false);
    $("position-note").textContent = "Not allowed by the browser. Looks work without it.";
  });
}

function fetchEncoderIfWanted() {
  if ($("private").checked) attempt("Fetching the encoder…", () => encoder.load(), false);
}

function showDownload(received) {
  $("download").hidden = false;
  $("download").value = received;
}

$("start").onclick = async () => {
  orientation.start(follow);
  aboutIndex().then(
    ({ frame }) => frame === "earth" && !localStorage.getItem(NO_POSITION_KEY) && usePosition(true),
    () => {},
  );
  try {
    useViewfinder(await startCamera($("camera"), orientation), $("camera"));
    say("");
  } catch {
    say("The camera is not available. Choose a photo instead.");
  }
};

$("look").onclick = () => look({ canvas: viewfinder.take() }, viewfinder.direction());
$("choose").onclick = () => $("file").click();
$("start-over").onclick = startOver;

$("file").onchange = async () => {
  const [file] = $("file").files;
  $("file").value = "";
  if (file) look({ canvas: await pictureOf(file), file });
};

$("reject").onclick = () =>
  attempt("", async () => {
    advise(await visit.reject());
    last = { ...last, at: Date.now(), isSettled: false };
    hideAnswer();
  });

$("position").onchange = () => {
  localStorage.setItem(NO_POSITION_KEY, $("position").checked ? "" : "yes");
  usePosition($("position").checked);
};

$("private").onchange = () => {
  localStorage.setItem(PRIVATE_KEY, $("private").checked ? "yes" : "");
  fetchEncoderIfWanted();
};

$("private").checked = Boolean(localStorage.getItem(PRIVATE_KEY));
// A browser refuses this under a self-signed certificate; the page then just needs the network.
navigator.serviceWorker?.register("offline.js").catch(() => {});

attempt("", async () => {
  await aboutIndex();
  $("download").max = about.encoder_bytes;
  $("encoder-size").textContent =
    `, after one download of up to ${formatBytes(about.encoder_bytes)}`;
  if (about.demo_start_deg !== null && !viewfinder) {
    useViewfinder(await startPanorama($("panorama"), about.demo_start_deg, follow), $("panorama"));
    $("demo-note").hidden = false;
  }
}).then(fetchEncoderIfWanted);
