name: tiny
data: data
tables: [table1_pseudo_labels]
splits: {labelled: 100, development: 0.2}
features:
  shards: 1
  resnet: {size: 64}
  detector: {size: 64, min_regions: 3, max_regions: 3}
generator: {width: 32, training: {epochs: 30, learning_rate: 1.0e-2}}
adversarial:
  iterations: 2
  batch_size: 8
  discriminators: {width: 8, filters: 4, warmup_steps: 20}
densecap:
  phrase_confidence: 0
  captioner: {model: {width: 32, training: {epochs: 30, learning_rate: 1.0e-2}}}
captions: {folds: 2, captioner: {width: 16, training: {batch_size: 8, learning_rate: 1.0e-2}}}
butd: &tiny {width: 16, training: {epochs: 1, min_steps: 40, learning_rate: 1.0e-2}}
mcan: *tiny
ban: *tiny
gqrc: {width: 16, training: &brief {epochs: 1, min_steps: 10}, fine_tuning: *brief}
teachers: {borrowed: &few {per_image: 2}, captioned: *few}
verdict: {folds: 2, questions: 1}
experiments:
  adversarial: null
  baseline_filtered: null
  baseline_random: null
  adversarial_similar: null
  novel_filtered: null
