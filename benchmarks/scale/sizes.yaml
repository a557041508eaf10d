# Laid over the full presets. With `narrow` models, a CPU finishes every stage.
both:
  name: scale
  data: data
  features: {shards: 8, imported: data/features.hdf5}
pseudo-labels:
  seeds: [0]
  densecap: {file: data/densecap.zip}
  # A row for each kind of job.
  experiments:
    baseline: null
    adversarial: null
    baseline_filtered: null
    baseline_random: null
    adversarial_filtered: null
    adversarial_random: null
    densecap: {filter: confidence, random: true}
    novel_filtered: null
    ours_labels: null
    ours_detections: null
    asked_only: {tables: [table1_pseudo_labels], versus: [minimum_set]}
  verdict: {experiments: [asked_only]}
similar-captions:
  captions: {folds: 2}
narrow:
  features: {resnet: {architecture: resnet18, weights: timm/resnet18.a1_in1k, size: 32, stages: 1}}
  generator: &lstm
    width: 32
    training: &brief {max_steps: 300, batch_size: 32, optimiser: adam, learning_rate: 1.0e-2, schedule: constant}
  adversarial:
    iterations: 2
    discriminators: {width: 8, filters: 4, warmup_steps: 20}
  densecap: {captioner: {min_overlap: 0, vocabulary_size: 300, model: *lstm}}
  captions: {captioner: {width: 16, layers: 1, heads: 1, vocabulary_size: 300, training: *brief}}
  teachers: {captioned: {per_image: 2}}
  vqa: {answers: 100}
  butd: {width: 16, training: *brief}
  mcan: {width: 16, layers: 1, heads: 1, training: *brief}
  ban: {width: 16, glimpses: 1, training: *brief}
  gqrc: {width: 16, caption_width: 16, caption_layers: 1, heads: 1, caption_words: 100, captions: 1, training: *brief, fine_tuning: *brief}
papers:
  features: {resnet: {architecture: resnet50, weights: timm/resnet50.a1_in1k}}
  generator: &few {training: {max_steps: 5}}
  adversarial: {iterations: 1, discriminators: {warmup_steps: 1}}
  densecap: {captioner: {model: *few}}
  butd: *few
