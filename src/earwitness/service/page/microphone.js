// Recording the voice as it is. A browser's processing for calls would change it.

const UNPROCESSED = {
  echoCancellation: false,
  noiseSuppression: false,
  autoGainControl: false,
  channelCount: 1,
};
const TROUBLE = {
  NotAllowedError: "The microphone is blocked. Allow it in the browser, or choose a file.",
  NotFoundError: "No microphone was found. Connect one, or choose a file.",
};
const QUIETEST_DECIBELS = -60;

// Returns `stop` and a promise of the `file`. `progress` gets the seconds, and a level from 0 to 1.
export async function record(name, longest, progress) {
  if (!navigator.mediaDevices) {
    throw new Error("Browsers record only over HTTPS or on localhost. Choose a file instead.");
  }
  const stream = await navigator.mediaDevices
    .getUserMedia({ audio: UNPROCESSED })
    .catch((error) => {
      throw new Error(TROUBLE[error.name] ?? `The microphone cannot be used: ${error.message}.`);
    });
  const recorder = new MediaRecorder(stream, { audioBitsPerSecond: 128000 });
  const context = new AudioContext();
  const analyser = context.createAnalyser();
  context.createMediaStreamSource(stream).connect(analyser);

  const stop = () => recorder.state === "inactive" || recorder.stop();
  const samples = new Float32Array(analyser.fftSize);
  const began = performance.now();
  const timer = setInterval(() => {
    analyser.getFloatTimeDomainData(samples);
    const decibels = 20 * Math.log10(Math.max(...samples.map(Math.abs)));
    const elapsed = (performance.now() - began) / 1000;
    progress(elapsed, Math.max(0, 1 - decibels / QUIETEST_DECIBELS));
    if (elapsed >= longest) stop();
  }, 100);

  const parts = [];
  recorder.ondataavailable = (event) => parts.push(event.data);
  const file = new Promise((resolve) => {
    recorder.onstop = () => {
      clearInterval(timer);
      for (const track of stream.getTracks()) track.stop();
      context.close();
      resolve(new File(parts, name, { type: parts[0]?.type }));
    };
  });
  recorder.start();
  return { stop, file };
}
