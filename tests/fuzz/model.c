/* An input must be a model or be refused as a bad one. What a model writes must parse to the same model. */
#include "fuzz.h"

#include <cube/model.h>
#include <string.h>

static void check_round_trip(const cube_model *model)
{
    cube_model *again;
    REQUIRE(cube_model_parse(cube_model_json(model), NULL, &again, NULL) == CUBE_OK);
    REQUIRE(strcmp(cube_model_json(model), cube_model_json(again)) == 0);
    cube_model_free(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup(size ? (const char *)data : "", size);
    REQUIRE(text);
    cube_model *model = NULL;
    cube_error error;
    cube_status status = cube_model_parse(text, "/data", &model, &error);
    free(text);
    REQUIRE(status == CUBE_OK || (status == CUBE_ERROR_MODEL && error.message[0]));
    if (status == CUBE_OK)
        check_round_trip(model);
    cube_model_free(model);
    return 0;
}
