"""A release's methods, as a paragraph for a paper."""

import polars as pl

from moodwatch.index.tally import ALL_REGIONS
from moodwatch.storage.releases import Manifest


def methods_paragraph(manifest: Manifest, daily: pl.DataFrame, validations: pl.DataFrame) -> str:
    """What was counted and how, with the versions that someone would need to repeat it."""
    totals = daily.filter(region=ALL_REGIONS).group_by("topic", maintain_order=True)
    topics = "; ".join(
        f"{name}: {manifest.topics[name]['query']}, with {posts:,} posts, {scored:,} of them scored"
        for name, posts, scored in totals.agg(pl.col("posts", "scored").sum()).rows()
    )
    kept = "" if manifest.posts is None else f"Those days have {manifest.posts:,} distinct posts. "
    checked = "".join(
        f" From {row['labels']:,} labelled posts, the level of {row['topic']} from "
        f"{row['first_day']} to {row['last_day']} is corrected from {row['mood']:.1f} to "
        f"{row['corrected']:.1f} ({row['corrected_low']:.1f} to {row['corrected_high']:.1f}) by "
        "prediction-powered inference; the series are not corrected."
        for row in validations.iter_rows(named=True)
    )
    languages: dict[str, list[str]] = {}
    for lang, model in sorted(manifest.models.items()):
        languages.setdefault(model, []).append(lang)
    models = "; ".join(f"{model} for {', '.join(langs)}" for model, langs in languages.items())
    changed = sum(verdict["action"] != "accept" for verdict in manifest.verdicts)
    return (
        f"We used moodwatch {manifest.moodwatch_version} to compute daily mood from "
        f"{manifest.first_day} to {manifest.last_day}, with days in {manifest.timezone}. "
        f"{kept}Topics were selected by keyword ({topics}). "
        f"A bidirectional LSTM (weights {models}) gave each post its probabilities P and N of "
        "being positive and negative; posts in other languages were counted and not scored. "
        "A day's mood is 100 times the mean of the polarity 1 − 4·atan2(N, P)/π, weighted by the "
        f"intensity √(P² + N²), with reposts {'in' if manifest.reposts_in_mood else 'ex'}cluded. "
        "Its 95% interval is that of a ratio estimator, with a jackknife over authors and over "
        "copied texts; it covers sampling, and not the model's errors or the bias of who posts. "
        f"Days with fewer than {manifest.min_posts} scored posts are flagged as thin, and days "
        "without collection are missing, not zero. "
        "The mood of a month, or of any run of days, is that of all its posts. The interval of a "
        "change on the month also allows for autocorrelated effects of days. The adjusted series "
        "is without weekday effects and, from the third year, yearly ones, as estimated up to the "
        "end of each month. "
        f"Exclusions and imputations made on review: {changed or 'none'}. "
        f"Unusual days that await review: {manifest.provisional_days or 'none'}.{checked}"
    )
