#include "catalog/codec.h"

#include "catalog/hash.h"

static void write_number(struct text *out, uint64_t value)
{
	char bytes[10];
	size_t n = 0;
	for (; value >= 0x80; value >>= 7)
		bytes[n++] = (char)(value | 0x80);
	bytes[n++] = (char)value;
	text_add_bytes(out, bytes, n);
}

static void give_up(struct codec *codec)
{
	codec->damaged = true;
	codec->next = codec->end;
}

static inline uint64_t read_number(struct codec *codec, uint64_t most)
{
	const char *next = codec->next;
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64 && next < codec->end; shift += 7) {
		unsigned char byte = (unsigned char)*next++;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte >= 0x80)
			continue;
		if (value > most)
			break;
		codec->next = next;
		return value;
	}
	give_up(codec);
	return 0;
}

uint64_t code_any_number(struct codec *codec, uint64_t value, uint64_t most)
{
	if (!codec->out)
		return read_number(codec, most);
	codec->damaged |= value > most;
	write_number(codec->out, value);
	return value;
}

void code_double(struct codec *codec, double *value)
{
	uint64_t bits;
	memcpy(&bits, value, sizeof(bits));
	CODE_NUMBER(codec, bits, UINT64_MAX);
	memcpy(value, &bits, sizeof(bits));
}

/* A string is its size, 0 for NULL, and then its bytes with their NUL. */
void code_optional_string(struct codec *codec, const char **string)
{
	if (codec->out) {
		size_t size = *string ? strlen(*string) + 1 : 0;
		write_number(codec->out, size);
		text_add_bytes(codec->out, size ? *string : "", size);
		return;
	}
	size_t size = (size_t)code_number(codec, 0, UINT32_MAX);
	*string = NULL;
	if (size > (size_t)(codec->end - codec->next) || (size && codec->next[size - 1])) {
		give_up(codec);
	} else if (size) {
		*string = codec->next;
		codec->next += size;
	}
}

void code_string(struct codec *codec, const char **string)
{
	code_optional_string(codec, string);
	if (!*string) {
		give_up(codec);
		*string = "";
	}
}

void *code_array(struct codec *codec, const void *items, size_t *count, size_t item_size)
{
	/* Every item takes a byte at least, which bounds what a wrong count can allocate. */
	CODE_NUMBER(codec, *count, codec->out ? SIZE_MAX : (size_t)(codec->end - codec->next));
	if (codec->out)
		return (void *)items;
	void *room = *count ? arena_array(codec->arena, *count, item_size) : NULL;
	if (*count && !room) {
		codec->out_of_memory = true;
		*count = 0;
	}
	return room;
}

size_t chunk_begin(struct text *out)
{
	size_t start = out->length;
	text_add_bytes(out, (char[CHUNK_HEADER_SIZE]){ 0 }, CHUNK_HEADER_SIZE);
	return start;
}

void chunk_end(struct text *out, size_t start)
{
	if (out->failed)
		return;
	char *chunk = out->data + start;
	size_t length = out->length - start - CHUNK_HEADER_SIZE;
	store_u32(chunk, (uint32_t)length);
	store_u32(chunk + 4, checksum(chunk + CHUNK_HEADER_SIZE, length));
}

struct codec chunk_open(const char *bytes, size_t length, size_t offset, struct arena *arena)
{
	struct codec codec = { .next = bytes, .end = bytes, .arena = arena, .damaged = true };
	if (offset > length || length - offset < CHUNK_HEADER_SIZE)
		return codec;
	const char *chunk = bytes + offset, *content = chunk + CHUNK_HEADER_SIZE;
	uint32_t size = load_u32(chunk);
	if (size > length - offset - CHUNK_HEADER_SIZE ||
	    load_u32(chunk + 4) != checksum(content, size))
		return codec;
	return (struct codec){ .next = content, .end = content + size, .arena = arena };
}
