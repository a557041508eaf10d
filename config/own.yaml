# Your own images and questions: `vqaflow init` names them. This starts from small.yaml.
preset: own
max_images: null
tables: [table1_pseudo_labels]
splits: {labelled: null, development: 0.05}
features:
  detector: {min_regions: 8}
text: {common_words: 10000, tokeniser: symbols}
filter: {captions: dense}
teachers:
  captioned: {captions: [human]}
vqa: {matching: literal}
butd: &long_questions {max_tokens: 40}
mcan: *long_questions
ban: *long_questions
gqrc: *long_questions
experiments:
  baseline: null
  adversarial: null
  densecap: null
  upper_bound: null
  baseline_filtered: null
  baseline_random: null
  adversarial_filtered: null
  adversarial_random: null
  adversarial_similar: null
  novel_filtered: null
  ours_detections: null
