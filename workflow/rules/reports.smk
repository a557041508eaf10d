# What people look at: one page, and the curves for TensorBoard.


rule write_report:
    input:
        template=ROOT / "workflow/report/report.html.jinja",
        style=ROOT / "workflow/report/report.css",
        views=[table(name) for name in [*VIEWS, "predictions", "images", "splits"]],
    output:
        page=report(f"{RUN}/report.html", category="Results"),
    log:
        f"{RUN}/logs/write_report.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage(
            "reporting.page.write_report",
            name=settings.name,
            results=TABLES,
            details=DETAILS,
            notes=NOTES,
            candidates=settings.candidates,
            matching=settings.vqa.matching,
        ),
    script:
        STAGE


rule tensorboard:
    input:
        curves=table("curves"),
    output:
        folder=directory(f"{RUN}/tensorboard"),
    log:
        f"{RUN}/logs/tensorboard.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage("reporting.tensorboard.write_events"),
    script:
        STAGE
