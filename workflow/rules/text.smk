# The token vocabulary counts all training text, as paper A's does, and no validation text.


rule vocabulary:
    input:
        ENGLISH if settings.text.common_words else [],
        corpus=[
            rules.split.output.labelled,
            rules.split.output.development,
            rules.split.output.unlabelled,
        ],
    output:
        vocabulary=table("vocabulary"),
    log:
        f"{RUN}/logs/vocabulary.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage(
            "text.vocabulary.build_vocabulary",
            size=settings.text.vocabulary_size,
            common=settings.text.common_words,
            tokeniser=settings.text.tokeniser,
        ),
    script:
        STAGE


rule word_vectors:
    input:
        [] if plan.glove else ENGLISH,
        **plan.glove,
        vocabulary=table("vocabulary"),
    output:
        word_vectors=f"{RUN}/text/word_vectors.parquet",
    log:
        f"{RUN}/logs/word_vectors.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage("text.vectors.embed_vocabulary"),
    script:
        STAGE


rule caption_vocabulary:
    input:
        captions=f"{RUN}/splits/captions/{{origin}}/training.parquet",
        base=table("vocabulary"),
    output:
        vocabulary=f"{RUN}/text/{{origin}}/vocabulary.parquet",
    log:
        f"{RUN}/logs/caption_vocabulary/{{origin}}.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage("text.vocabulary.build_caption_vocabulary", size=settings.text.vocabulary_size),
    script:
        STAGE


use rule word_vectors as caption_word_vectors with:
    input:
        [] if plan.glove else ENGLISH,
        **plan.glove,
        vocabulary=rules.caption_vocabulary.output.vocabulary,
    output:
        word_vectors=f"{RUN}/text/{{origin}}/word_vectors.parquet",
    log:
        f"{RUN}/logs/caption_word_vectors/{{origin}}.log",
