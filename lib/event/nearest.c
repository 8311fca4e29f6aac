#include "event/nearest.h"

#include <string.h>

enum {
	LONGEST_COMPARED = 128,
	TOO_FAR = 1000,
};

static unsigned smaller(unsigned a, unsigned b)
{
	return a < b ? a : b;
}

/* Dots, dashes and underscores are what people mix up most, so they count as one letter. */
static void fold(const char *name, size_t length, unsigned char *folded)
{
	for (size_t i = 0; i < length; i++) {
		bool separates = name[i] == '.' || name[i] == '-' || name[i] == ':';
		folded[i] = (unsigned char)(separates ? '_' : ascii_lower(name[i]));
	}
}

/* Each letter that only one name has takes an edit. This rules out nearly every candidate. */
static size_t fewest_edits(const unsigned char *a, size_t a_length, const unsigned char *b,
			   size_t b_length)
{
	uint8_t unmatched[64] = { 0 };
	size_t shared = 0;
	for (size_t i = 0; i < a_length; i++)
		unmatched[a[i] % 64]++;
	for (size_t i = 0; i < b_length; i++) {
		bool found = unmatched[b[i] % 64];
		unmatched[b[i] % 64] -= found;
		shared += found;
	}
	return (a_length > b_length ? a_length : b_length) - shared;
}

/* Insertions, deletions, replacements and swaps of neighbours. */
static unsigned edit_distance(const unsigned char *a, size_t a_length, const unsigned char *b,
			      size_t b_length)
{
	unsigned rows[3][LONGEST_COMPARED + 1];
	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = (unsigned)j;
	for (size_t i = 1; i <= a_length; i++) {
		unsigned *row = rows[i % 3], *above = rows[(i - 1) % 3];
		row[0] = (unsigned)i;
		for (size_t j = 1; j <= b_length; j++) {
			row[j] = smaller(smaller(above[j], row[j - 1]) + 1,
					 above[j - 1] + (a[i - 1] != b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				row[j] = smaller(row[j], rows[(i - 2) % 3][j - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length];
}

static unsigned distance_between(const char *typed, const char *candidate)
{
	size_t typed_length = strlen(typed), length = strlen(candidate);
	if (typed_length > LONGEST_COMPARED || length > LONGEST_COMPARED)
		return TOO_FAR;
	unsigned tolerated = 1 + (unsigned)typed_length / 4;
	if (length <= typed_length + tolerated && typed_length <= length + tolerated) {
		unsigned char a[LONGEST_COMPARED], b[LONGEST_COMPARED];
		fold(typed, typed_length, a);
		fold(candidate, length, b);
		unsigned distance = fewest_edits(a, typed_length, b, length) <= tolerated
					    ? edit_distance(a, typed_length, b, length)
					    : TOO_FAR;
		if (distance <= tolerated)
			return distance;
	}
	/* A name that was cut short ranks after every misspelling. */
	if (typed_length >= 3 && starts_with_ignoring_case(candidate, typed))
		return tolerated + 1;
	return TOO_FAR;
}

void nearest_names_offer(struct nearest_names *nearest, const char *candidate)
{
	unsigned distance = distance_between(nearest->typed, candidate);
	if (distance == TOO_FAR)
		return;
	size_t place = 0;
	for (; place < nearest->n && nearest->distances[place] <= distance; place++) {
		if (equal_ignoring_case(nearest->names[place], candidate))
			return;
	}
	if (place == NEAREST_LIMIT)
		return;
	nearest->n += nearest->n < NEAREST_LIMIT;
	for (size_t i = nearest->n - 1; i > place; i--) {
		nearest->names[i] = nearest->names[i - 1];
		nearest->distances[i] = nearest->distances[i - 1];
	}
	nearest->names[place] = candidate;
	nearest->distances[place] = distance;
}

void nearest_names_describe(const struct nearest_names *nearest, struct text *out)
{
	for (size_t i = 0; i < nearest->n; i++) {
		const char *lead = i == 0 ? "; did you mean" : i + 1 < nearest->n ? "," : " or";
		text_printf(out, "%s '%s'", lead, nearest->names[i]);
	}
	if (nearest->n)
		text_add(out, "?");
}
