"""A release's methods, as a paragraph for a paper."""

from moodwatch.storage.releases import Manifest


def methods_paragraph(manifest: Manifest) -> str:
    """What was counted and how, with the versions that someone would need to repeat it."""
    kept, repeated, filtered, rejected = (
        sum(source[outcome] for source in manifest.sources)
        for outcome in ("kept", "repeated", "filtered", "rejected")
    )
    topics = "; ".join(f"{name}: {topic['query']}" for name, topic in manifest.topics.items())
    languages: dict[str, list[str]] = {}
    for lang, model in sorted(manifest.models.items()):
        languages.setdefault(model, []).append(lang)
    models = "; ".join(f"{model} for {', '.join(langs)}" for model, langs in languages.items())
    changed = sum(verdict["action"] != "accept" for verdict in manifest.verdicts)
    return (
        f"We used moodwatch {manifest.moodwatch_version} to compute daily mood from "
        f"{manifest.first_day} to {manifest.last_day}, with days in {manifest.timezone}. "
        f"In all, {kept:,} distinct posts were kept, after removing {repeated:,} repeats, "
        f"{filtered:,} filtered posts and {rejected:,} unreadable rows. "
        f"Topics were selected by keyword ({topics}). "
        f"A bidirectional LSTM (weights {models}) gave each post its probabilities P and N of "
        "being positive and negative; posts in other languages were counted and not scored. "
        "A day's mood is 100 times the mean of the polarity 1 − 4·atan2(N, P)/π, weighted by the "
        f"intensity √(P² + N²), with reposts {'in' if manifest.reposts_in_mood else 'ex'}cluded. "
        "Its 95% interval is that of a ratio estimator, with a jackknife over authors and over "
        "copied texts; it covers sampling, and not the model's errors or the bias of who posts. "
        f"Days with fewer than {manifest.min_posts} scored posts are flagged as thin, and days "
        "without collection are missing, not zero. "
        f"Exclusions and imputations made on review: {changed or 'none'}."
    )
