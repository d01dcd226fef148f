// The microphone, streamed to one of the server's WebSockets.

import { Gone } from "./api.js";
import { Trouble } from "./dom.js";

const METER_DECIBELS = 60;
const TAIL = 400; // ms of sound after Stop, so that a word which has just ended is known to be over
const PATIENCE = 3000; // ms for the last answers

const MISSING = ["No microphone was found", "Connect one and try again. You can also upload recordings."];
const TROUBLES = {
  NotAllowedError: [
    "The microphone is blocked",
    "Allow it for this page, from the icon beside the address, and for the browser in your system's privacy " +
      "settings. Then try again. You can also upload recordings, or synthesize takes.",
  ],
  NotFoundError: MISSING,
  NotReadableError: ["The microphone cannot be opened", "Another program may be using it."],
};

async function openMicrophone() {
  if (!navigator.mediaDevices) {
    throw new Trouble(
      "The browser offers no microphone here",
      "It does so only on localhost or over HTTPS. Open this page on the server's own computer, through an " +
        "SSH tunnel, or behind an HTTPS proxy. Uploading and training work as it is.",
    );
  }
  // These are made for calls. They would make takes differ from what `asr listen` hears.
  const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  try {
    return await navigator.mediaDevices.getUserMedia({ audio });
  } catch (error) {
    throw new Trouble(...(TROUBLES[error.name] ?? [TROUBLES.NotReadableError[0], error.message]));
  }
}

/**
 * Stream until the server ends or `signal` aborts. `query` is pairs of names and values.
 * After an abort it waits for what the server still has to say, unless the reason is `Gone`.
 * `onBlock(samples, rate)` gets all that is sent, and `onMessage` all that comes back.
 */
export async function stream(path, query, { meter, signal, onMessage, onBlock }) {
  const context = new AudioContext();
  context.resume(); // Safari starts it suspended, and allows this only during the click
  let microphone, socket, ended;
  const release = () => {
    microphone?.getTracks().forEach((track) => track.stop());
    meter.value = 0;
  };
  try {
    microphone = await openMicrophone();
    await context.audioWorklet.addModule("/page/capture.js").catch(() => Promise.reject(new Gone()));
    if (signal.aborted) return;
    context.resume(); // or while the microphone is on
    const address = new URL(path, location.href.replace(/^http/, "ws"));
    address.search = new URLSearchParams([...query, ["rate", context.sampleRate]]);
    socket = new WebSocket(address);

    const mono = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
    const capture = new AudioWorkletNode(context, "capture", mono);
    capture.port.onmessage = ({ data }) => {
      if (ended || socket.readyState !== WebSocket.OPEN) return;
      socket.send(data);
      onBlock?.(data, context.sampleRate);
      const peak = data.reduce((most, sample) => Math.max(most, Math.abs(sample)), 1) / 32767;
      meter.value = Math.max(1 + (20 * Math.log10(peak)) / METER_DECIBELS, meter.value - 0.06);
    };
    context.createMediaStreamSource(microphone).connect(capture);

    await new Promise((resolve, reject) => {
      const end = () => {
        ended = true;
        release();
        if (socket.readyState === WebSocket.OPEN) socket.send("end");
        setTimeout(resolve, PATIENCE);
      };
      signal.onabort = () => (signal.reason instanceof Gone ? reject(signal.reason) : setTimeout(end, TAIL));
      microphone.getTracks()[0].onended = () => reject(new Trouble(...MISSING));
      socket.onclose = ({ code }) => (code === 1000 || signal.aborted ? resolve() : reject(new Gone()));
      socket.onmessage = ({ data }) => {
        const message = JSON.parse(data);
        if (message.error) (signal.aborted ? resolve : reject)(new Error(message.error));
        else onMessage(message);
      };
    });
  } finally {
    socket?.close();
    release();
    context.close();
  }
}
