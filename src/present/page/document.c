/* The file itself. Users' text is only ever inside the compressed data, but for the title. */
#include "present/page/page.h"

#include <string.h>
#include <zlib.h>

typedef struct {
    const char *name;
    const unsigned char *bytes;
    size_t size;
} Asset;

#include "page_assets.inc"
#include "present/wording/terminal.h"

static void write_import_map(FILE *file) {
    json_auto_t *imports = json_object();
    for (const Asset *asset = assets; asset < assets + G_N_ELEMENTS(assets); asset++) {
        if (!g_str_has_suffix(asset->name, ".js")) continue;
        g_autofree char *name = g_strconcat("#page/", asset->name, NULL);
        g_autofree char *text = g_base64_encode(asset->bytes, asset->size);
        json_object_set_new(imports, name, json_sprintf("data:text/javascript;base64,%s", text));
    }
    json_auto_t *map = json_pack("{sO}", "imports", imports);
    fputs("<script type=\"importmap\">", file);
    json_dumpf(map, file, JSON_COMPACT);
    fputs("</script>\n", file);
}

static void write_data(const json_t *data, FILE *file) {
    g_autofree char *text = json_dumps(data, JSON_COMPACT | JSON_REAL_PRECISION(12));
    const size_t length = strlen(text);
    uLongf size = compressBound(length);
    g_autofree unsigned char *packed = g_malloc(size);
    compress(packed, &size, (const unsigned char *)text, length);
    g_autofree char *encoded = g_base64_encode(packed, size);
    fprintf(file, "<script type=\"application/octet-stream\" id=\"data\">%s</script>\n", encoded);
}

void page_write(json_t *data, const char *title, FILE *file) {
    g_autofree char *plain = printable(title);
    g_autofree char *escaped = g_markup_escape_text(plain, -1);
    fprintf(file,
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; img-src data: blob:\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<link rel=\"icon\" href=\"data:,\">\n<title>%s · flopwatch</title>\n<style>\n",
            escaped);
    for (const Asset *asset = assets; asset < assets + G_N_ELEMENTS(assets); asset++)
        if (g_str_has_suffix(asset->name, ".css")) fwrite(asset->bytes, 1, asset->size, file);
    fputs("</style>\n<body>\n<div id=\"page\"><p class=\"empty\">Opening the page. If this stays, "
          "the browser has "
          "JavaScript switched off or is from before 2023, or the file was cut short.</p></div>\n",
          file);
    json_object_set_new(data, "version", json_string(FLOPWATCH_VERSION));
    write_data(data, file);
    json_decref(data);
    write_import_map(file);
    fputs("<script type=\"module\">import \"#page/main.js\";</script>\n</html>\n", file);
}
