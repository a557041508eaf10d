# The rows of paper B's Tables 1 to 4, and a control for each model.
experiments:
  ban:
    method: BAN
    tables: [table1_captions]
    model: ban
    labels: all
    versus: [mcan]
    paper_accuracy: 66.08
  gqrc:
    method: GQRC
    tables: [table1_captions]
    model: gqrc
    labels: all
    versus: [mcan]
    paper_accuracy: 65.80
  mcan:
    method: MCAN
    tables: [table1_captions, table3_similarity]
    model: mcan
    labels: all
    paper_accuracy: 67.20
  mcan_cap: &mcan_cap
    method: Ours (stopword)
    tables: [table1_captions]
    model: mcan
    labels: all
    captions: {threshold: 0.68, stop_words: false}
    versus: [mcan]
    paper_accuracy: 67.41

  nouns:
    <<: *mcan_cap
    method: "N"
    tables: [table2_tags]
    captions: {tags: ["N"]}
    paper_accuracy: 67.28
  nouns_adjectives:
    <<: *mcan_cap
    method: N+J
    tables: [table2_tags]
    captions: {tags: ["N", J]}
    paper_accuracy: 67.21
  nouns_verbs:
    <<: *mcan_cap
    method: N+V
    tables: [table2_tags]
    captions: {tags: ["N", V]}
    paper_accuracy: 67.24
  adjectives_verbs:
    <<: *mcan_cap
    method: J+V
    tables: [table2_tags]
    captions: {tags: [J, V]}
    paper_accuracy: 66.93
  all_caption:
    <<: *mcan_cap
    method: All caption
    tables: [table2_tags, table3_similarity]
    captions: {}
    paper_accuracy: 67.30

  total_oracle:
    <<: *mcan_cap
    method: Total similarity
    tables: [table3_similarity]
    captions: {similarity: total, threshold: 0.76}
    paper_accuracy: 68.19
  question_similarity:
    <<: *mcan_cap
    method: Question similarity
    tables: [table3_similarity]
    captions: {threshold: 0.74}
    paper_accuracy: 67.32

  question_sweep:
    <<: *mcan_cap
    method: Question similarity
    tables: [table4_thresholds]
    captions: {}
    sweep: [0.67, 0.74, 0.86]
    paper_accuracy: {"0.67": 67.26, "0.74": 67.32, "0.86": 67.15}
  total_oracle_sweep:
    <<: *mcan_cap
    method: Total similarity
    tables: [table4_thresholds]
    captions: {similarity: total}
    sweep: [0.66, 0.76, 0.86]
    paper_accuracy: {"0.66": 67.34, "0.76": 68.19, "0.86": 67.56}

  ban_blank: &blank
    method: BAN, blank images
    tables: [controls]
    model: ban
    labels: all
    blank_images: true
    versus: [ban]
  gqrc_blank: {<<: *blank, method: "GQRC, blank images", model: gqrc, versus: [gqrc]}
  mcan_blank: {<<: *blank, method: "MCAN, blank images", model: mcan, versus: [mcan]}
