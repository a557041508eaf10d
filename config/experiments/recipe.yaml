# Our recipe (docs/recipe.md). Each teacher is a source of pseudo-labels.
teachers:
  borrowed: {}
  captioned: &captioned {captions: [human, detector_phrases]}
  detected: {captions: [detector_phrases]}
  # For the ablation, each with one thing taken away.
  untagged: {tags: false}
  one_guess: {guesses: 1}
  any_question: {temperature: 1000}
  few_questions: {per_image: 3}
  unasked: {<<: *captioned, ask: false}
  asked_only: {<<: *captioned, per_image: 0}
experiments:
  ours_labels:
    method: Ours (labels only)
    tables: [table1_pseudo_labels, ablation]
    sources: [borrowed]
    versus: [minimum_set]
  ours_detections:
    method: Ours (no human captions)
    tables: [table1_pseudo_labels]
    sources: [detected]
    versus: [minimum_set]
  ours_captions:
    method: Ours (with captions)
    tables: [table1_pseudo_labels, ablation]
    sources: [captioned]
    versus: [minimum_set]
  untagged: &from_labels
    method: Labels only, without tags
    tables: [ablation]
    sources: [untagged]
    versus: [ours_labels]
  one_guess: {<<: *from_labels, method: "Labels only, hard answers", sources: [one_guess]}
  any_question: {<<: *from_labels, method: "Labels only, random questions", sources: [any_question]}
  few_questions: {<<: *from_labels, method: "Labels only, 3 questions an image", sources: [few_questions]}
  unasked: &from_captions
    method: With captions, borrowed questions alone
    tables: [ablation]
    sources: [unasked]
    versus: [ours_captions]
  asked_only: {<<: *from_captions, method: "With captions, rule-made questions alone", sources: [asked_only]}
