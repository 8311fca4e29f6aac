/* The winning metrics and metric groups. */
#include "catalog/state.h"

struct ranked_metric {
	const struct metric_definition *metric;
	unsigned rank;
};

/* A group's members all come from the dialect that named it first. */
struct group_owner {
	const char *name;
	enum metric_dialect dialect;
};

struct gathering {
	struct catalog *catalog;
	struct arena scratch;
	struct table metrics, owners, descriptions;
};

static bool is_hidden(const struct gathering *gathering, struct ranked_metric later)
{
	const struct ranked_metric *other;
	uint32_t hash = hash_name(later.metric->name);
	for (size_t cursor = 0; (other = table_next(&gathering->metrics, hash, &cursor));) {
		if (equal_ignoring_case(other->metric->name, later.metric->name) &&
		    (other->rank == later.rank
			     ? strcmp(other->metric->pmu, later.metric->pmu) == 0
			     : pmu_name_hides(other->metric->pmu, later.metric->pmu)))
			return true;
	}
	return false;
}

/* NULL if memory ran out. */
static const struct group_owner *claim_group(struct gathering *gathering, const char *name,
					     enum metric_dialect dialect)
{
	const struct group_owner *owner;
	uint32_t hash = hash_name(name);
	for (size_t cursor = 0; (owner = table_next(&gathering->owners, hash, &cursor));) {
		if (equal_ignoring_case(owner->name, name))
			return owner;
	}
	struct group_owner *claim = ARENA_NEW(&gathering->scratch, struct group_owner, 1);
	if (!claim || !table_add(&gathering->owners, &gathering->scratch, hash, claim))
		return NULL;
	*claim = (struct group_owner){ name, dialect };
	return claim;
}

/*
 * Intel's files and Linux's hold the same top-down tree under other names, and share many groups.
 * Such a group would otherwise list each node twice, from formulas of different ages.
 */
static struct pmuscope_error *leave_foreign_groups(struct gathering *gathering,
						   const struct metric_definition **metric)
{
	AUTO_TEXT kept = { 0 };
	bool left_any = false;
	char *names = arena_strdup(&gathering->scratch, (*metric)->groups);
	TRY_ALLOC(names);
	for (const char *name; (name = strsep(&names, ";"));) {
		const struct group_owner *owner = claim_group(gathering, name, (*metric)->dialect);
		TRY_ALLOC(owner);
		if (*name && owner->dialect != (*metric)->dialect) {
			left_any = true;
			continue;
		}
		text_add(&kept, kept.length ? ";" : "");
		text_add(&kept, name);
	}
	if (!left_any)
		return NULL;
	struct arena *arena = &gathering->catalog->arena;
	struct metric_definition *copy = ARENA_NEW(arena, struct metric_definition, 1);
	const char *groups = arena_copy_text(arena, &kept);
	TRY_ALLOC(copy && groups);
	*copy = **metric;
	copy->groups = *groups ? groups : NULL;
	*metric = copy;
	return NULL;
}

static struct pmuscope_error *add_metric(struct gathering *gathering, struct ranked_metric next)
{
	struct catalog *catalog = gathering->catalog;
	if (is_hidden(gathering, next))
		return NULL;
	struct ranked_metric *seen = ARENA_NEW(&gathering->scratch, struct ranked_metric, 1);
	const struct metric_definition **added =
		ARENA_PUSH(&catalog->arena, catalog->metrics, catalog->n_metrics);
	TRY_ALLOC(seen && added);
	*seen = next;
	*added = next.metric;
	TRY_ALLOC(table_add(&gathering->metrics, &gathering->scratch, hash_name(next.metric->name),
			    seen));
	return next.metric->groups ? leave_foreign_groups(gathering, added) : NULL;
}

static struct pmuscope_error *add_description(struct gathering *gathering,
					      const struct metric_group_definition *group)
{
	struct catalog *catalog = gathering->catalog;
	const struct metric_group_definition *other;
	uint32_t hash = hash_name(group->name);
	for (size_t cursor = 0; (other = table_next(&gathering->descriptions, hash, &cursor));) {
		if (equal_ignoring_case(other->name, group->name))
			return NULL;
	}
	const struct metric_group_definition **added =
		ARENA_PUSH(&catalog->arena, catalog->metric_groups, catalog->n_metric_groups);
	TRY_ALLOC(added && table_add(&gathering->descriptions, &gathering->scratch, hash, group));
	*added = group;
	return NULL;
}

static struct pmuscope_error *add_layer(struct gathering *gathering, struct layer *layer)
{
	TRY(layer_load_metrics(layer));
	for (size_t i = 0; i < layer->set.n_metrics; i++)
		TRY(add_metric(gathering,
			       (struct ranked_metric){ &layer->set.metrics[i], layer->rank }));
	for (size_t i = 0; i < layer->set.n_metric_groups; i++)
		TRY(add_description(gathering, &layer->set.metric_groups[i]));
	return NULL;
}

static struct pmuscope_error *need_metrics(struct catalog *catalog)
{
	if (catalog->has_metrics)
		return NULL;
	struct gathering gathering = { .catalog = catalog };
	catalog->n_metrics = catalog->n_metric_groups = 0;
	struct pmuscope_error *error = need_layers(catalog);
	for (size_t i = 0; i < catalog->n_layers && !error; i++)
		error = add_layer(&gathering, &catalog->layers[i]);
	arena_release(&gathering.scratch);
	catalog->has_metrics = !error;
	return error;
}

struct pmuscope_error *catalog_metrics(struct catalog *catalog,
				       const struct metric_definition *const **ret, size_t *n_ret)
{
	TRY(need_metrics(catalog));
	*ret = catalog->metrics;
	*n_ret = catalog->n_metrics;
	return NULL;
}

struct pmuscope_error *catalog_metric_groups(struct catalog *catalog,
					     const struct metric_group_definition *const **ret,
					     size_t *n_ret)
{
	TRY(need_metrics(catalog));
	*ret = catalog->metric_groups;
	*n_ret = catalog->n_metric_groups;
	return NULL;
}
