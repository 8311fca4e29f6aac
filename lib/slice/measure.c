#include "slice/measure.h"

#include <inttypes.h>

#include "slice/align.h"
#include "slice/fit.h"
#include "slice/random.h"

enum {
	BATCH_SIZE = 512,
	ROUND_LIMIT = 16,
	/* Further votes come from so many pages, so that no one line decides an entry. */
	VOTING_PAGES = 8,
	CROSS_CHECKED_PAGES = 8,
	FRESH_ADDRESSES = 2000,
	LEAST_AGREEMENT_PERCENT = 97,
};

struct campaign {
	const struct slice_hardware *hardware;
	const struct measure_options *options;
	struct prober prober;
	uint64_t seed;

	struct slice_samples *samples;
	struct slice_samples batch; /* not yet among them */
	struct sequence_fit fit;
	size_t page; /* being aligned */
};

static void campaign_release(struct campaign *campaign)
{
	slice_samples_release(&campaign->batch);
	sequence_fit_release(&campaign->fit);
}

static uint64_t first_line_of(const struct campaign *campaign, size_t page)
{
	return campaign->hardware->pages[page] >> LINE_SHIFT;
}

static struct span_row place_of(const struct campaign *campaign, size_t page, unsigned line)
{
	return span_reduce(&campaign->fit.lines,
			   (first_line_of(campaign, page) + line) | SPAN_POINT);
}

static struct pmuscope_error *hand_over(struct campaign *campaign)
{
	struct slice_samples *batch = &campaign->batch;
	if (campaign->options->keep)
		TRY(campaign->options->keep(campaign->options->self, batch->items, batch->n));
	for (size_t i = 0; i < batch->n; i++)
		TRY(slice_samples_add(campaign->samples, sample_line(batch->items[i]) << LINE_SHIFT,
				      sample_slice(batch->items[i])));
	batch->n = 0;
	return NULL;
}

static struct pmuscope_error *sample(struct campaign *campaign, size_t page, unsigned line,
				     unsigned *ret)
{
	TRY(probe_line(&campaign->prober, page, line, ret));
	TRY(slice_samples_add(&campaign->batch,
			      (first_line_of(campaign, page) + line) << LINE_SHIFT, *ret));
	return campaign->batch.n == BATCH_SIZE ? hand_over(campaign) : NULL;
}

static struct pmuscope_error *no_such_function(uint64_t address)
{
	return error_new(
		PMUSCOPE_ERROR_UNSUPPORTED,
		"the probes from 0x%" PRIx64
		" on contradict the others: this machine follows no base sequence of up to "
		"%d entries, or its addresses are not the true physical ones",
		address, SEQUENCE_LIMIT);
}

static struct pmuscope_error *refit(struct campaign *campaign)
{
	TRY(hand_over(campaign));
	slice_samples_sort(campaign->samples);
	sequence_fit_release(&campaign->fit);
	TRY(sequence_fit(campaign->samples, MASK_LIMIT, &campaign->fit));
	if (campaign->fit.contradicted)
		return no_such_function(campaign->fit.contradicting_address);
	return NULL;
}

static bool knows_sequence(const struct campaign *campaign, size_t percent)
{
	const struct votes *votes = campaign->fit.votes;
	return votes && votes->n_confirmed >= SEQUENCE_LIMIT * percent / 100;
}

/* Both halves of a page hold the whole sequence, so this gives each entry two votes. */
static struct pmuscope_error *probe_first_page(struct campaign *campaign)
{
	size_t page = 0, most = 0;
	for (size_t i = 0; i < campaign->hardware->n_pages; i++) {
		size_t n = slice_samples_count(campaign->samples, first_line_of(campaign, i),
					       PAGE_LINES);
		page = n > most ? i : page;
		most = n > most ? n : most;
	}
	bool done[PAGE_LINES];
	for (unsigned line = 0; line < PAGE_LINES; line++)
		done[line] = slice_samples_count(campaign->samples,
						 first_line_of(campaign, page) + line, 1);
	for (unsigned line = 0, slice; line < PAGE_LINES; line++) {
		if (!done[line])
			TRY(sample(campaign, page, line, &slice));
		if (line % BATCH_SIZE == BATCH_SIZE - 1)
			report_progress(campaign->options->reporter, "Probing the first page",
					line + 1, PAGE_LINES);
	}
	return refit(campaign);
}

static struct pmuscope_error *sample_for_alignment(void *self, unsigned line, unsigned *ret)
{
	struct campaign *campaign = self;
	return sample(campaign, campaign->page, line, ret);
}

/* Extends the fit to PAGE or, if that implies its permutation already, confirms it. */
static struct pmuscope_error *align(struct campaign *campaign, size_t page)
{
	const struct votes *votes = campaign->fit.votes;
	unsigned permutation;
	bool found;
	campaign->page = page;
	TRY(align_page(votes, (struct alignment_probe){ campaign, sample_for_alignment },
		       &campaign->seed, &permutation, &found));
	span_add(&campaign->fit.lines, first_line_of(campaign, page) | SPAN_POINT, permutation);
	uint64_t deviation = place_of(campaign, page, 0).value ^ permutation;
	if (!found || span_reduce(&votes->symmetries, deviation).vector)
		return no_such_function(campaign->hardware->pages[page]);
	return NULL;
}

static struct pmuscope_error *align_new_pages(struct campaign *campaign)
{
	size_t n_pages = campaign->hardware->n_pages;
	for (size_t page = 0; page < n_pages; page++) {
		if (!place_of(campaign, page, 0).vector)
			continue;
		report_progress(campaign->options->reporter, "Placing pages", page, n_pages);
		TRY(align(campaign, page));
	}
	report_progress(campaign->options->reporter, "Placing pages", n_pages, n_pages);
	return NULL;
}

/* An entry that differs from those it should equal is probed until it is sure, either way. */
static unsigned votes_wanted(const struct votes *votes, unsigned entry)
{
	const struct verdict *own = &votes->own[entry], *pooled = &votes->pooled[entry];
	bool stands_for_its_class = !(entry & votes->symmetries.pivots);
	if (stands_for_its_class && pooled->lead < SURE_LEAD)
		return SURE_LEAD - pooled->lead;
	if (stands_for_its_class && votes->sequence[entry] == SLICE_UNKNOWN)
		return SURE_LEAD;
	bool dissents = own->lead && own->winner != pooled->winner;
	return dissents && own->lead < SURE_LEAD ? 2 : 0;
}

static struct pmuscope_error *gather_votes(struct campaign *campaign)
{
	size_t n_pages = campaign->hardware->n_pages;
	n_pages = n_pages < VOTING_PAGES ? n_pages : VOTING_PAGES;
	for (unsigned entry = 0; entry < SEQUENCE_LIMIT; entry++) {
		uint64_t block = slice_random(&campaign->seed);
		for (unsigned n = votes_wanted(campaign->fit.votes, entry), slice; n;
		     n--, block++) {
			size_t page = block / 2 % n_pages;
			unsigned half = block % 2 * SEQUENCE_LIMIT;
			if (place_of(campaign, page, half).vector)
				half = 0;
			unsigned line =
				half + (entry ^ (unsigned)place_of(campaign, page, half).value);
			TRY(sample(campaign, page, line, &slice));
		}
		if (entry % BATCH_SIZE == BATCH_SIZE - 1)
			report_progress(campaign->options->reporter, "Confirming the sequence",
					entry + 1, SEQUENCE_LIMIT);
	}
	return NULL;
}

static struct pmuscope_error *determine(struct campaign *campaign)
{
	TRY(refit(campaign));
	if (!knows_sequence(campaign, 90))
		TRY(probe_first_page(campaign));
	if (!knows_sequence(campaign, 75))
		return error_new(PMUSCOPE_ERROR_BUSY,
				 "too many probes of the first page contradict each other; measure "
				 "when the machine is quieter");
	for (unsigned round = 0; round < ROUND_LIMIT; round++) {
		size_t n_before = campaign->prober.n_probes;
		TRY(align_new_pages(campaign));
		TRY(gather_votes(campaign));
		if (campaign->prober.n_probes == n_before)
			break;
		TRY(refit(campaign));
	}
	/* Random addresses would seldom show a permutation that is only nearly right. */
	for (unsigned i = 0; i < CROSS_CHECKED_PAGES; i++)
		TRY(align(campaign, slice_random(&campaign->seed) % campaign->hardware->n_pages));
	return hand_over(campaign);
}

/* A probe that disagrees may itself be wrong, so it gets the best of three. */
static struct pmuscope_error *check_line(struct campaign *campaign, size_t page, unsigned line,
					 int expected, bool *agrees)
{
	int lead = 0;
	for (unsigned i = 0, slice; i < 3 && lead != 1 && lead != -2; i++) {
		TRY(probe_line(&campaign->prober, page, line, &slice));
		lead += (int)slice == expected ? 1 : -1;
	}
	*agrees = lead > 0;
	return NULL;
}

static struct pmuscope_error *check(struct campaign *campaign, const struct slice_map *map,
				    struct measure_summary *summary)
{
	for (size_t tries = 0; summary->n_checked < FRESH_ADDRESSES && tries < PAGE_LINES;
	     tries++) {
		size_t page = slice_random(&campaign->seed) % campaign->hardware->n_pages;
		unsigned line = slice_random(&campaign->seed) % PAGE_LINES;
		uint64_t number = first_line_of(campaign, page) + line;
		int expected = slice_map_lookup(map, number << LINE_SHIFT);
		bool agrees;
		if (expected == SLICE_UNKNOWN || slice_samples_count(campaign->samples, number, 1))
			continue;
		TRY(check_line(campaign, page, line, expected, &agrees));
		summary->n_agreeing += agrees;
		if (++summary->n_checked % 100 == 0)
			report_progress(campaign->options->reporter, "Checking fresh addresses",
					summary->n_checked, FRESH_ADDRESSES);
	}
	TRY(hand_over(campaign));
	if (summary->n_agreeing * 100 < summary->n_checked * LEAST_AGREEMENT_PERCENT)
		return error_new(PMUSCOPE_ERROR_UNSUPPORTED,
				 "only %zu of %zu fresh addresses agree with the map, so it is not "
				 "kept",
				 summary->n_agreeing, summary->n_checked);
	return NULL;
}

struct pmuscope_error *slice_measure(const struct slice_hardware *hardware,
				     struct slice_samples *samples,
				     const struct measure_options *options, struct slice_map **ret,
				     struct measure_summary *summary)
{
	CLEANUP(campaign_release)
	struct campaign campaign = {
		.hardware = hardware,
		.options = options,
		.prober.hardware = hardware,
		.seed = samples->n,
		.samples = samples,
	};
	AUTO(slice_map) map = NULL;
	*summary = (struct measure_summary){ 0 };
	TRY(determine(&campaign));
	TRY(slice_solve(samples, &map, &summary->solved));
	TRY(check(&campaign, map, summary));
	summary->n_probes = campaign.prober.n_probes;
	summary->n_doubtful = campaign.prober.n_doubtful;
	*ret = TAKE(map);
	return NULL;
}
