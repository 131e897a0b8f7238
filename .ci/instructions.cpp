// For count-instructions: METHOD FILE WIDTH HEIGHT COUNTED_FRAMES
#include <fstream>
#include <opencv2/video/background_segm.hpp>
#include <string>

#include "otd.h"

// Their names mark the trace.
extern "C" __attribute__((noipa)) void begin_count() {}
extern "C" __attribute__((noipa)) void end_count() {}

int main(int, char **arguments) {
    const bool is_otd = std::string(arguments[1]) == "otd";
    const int width = std::stoi(arguments[3]), height = std::stoi(arguments[4]);
    std::ifstream file(arguments[2], std::ios::binary);
    std::vector<cv::Mat> frames;
    for (cv::Mat frame(height, width, CV_8UC3); file.read(frame.ptr<char>(), 3 * width * height);)
        frames.push_back(frame.clone());

    cv::setNumThreads(0);
    const auto mog2 = cv::createBackgroundSubtractorMOG2();
    otd_settings settings = otd_default_settings();
    settings.threads = 1;
    otd_model *model;
    if (otd_create(&settings, &model) < OTD_OK) return 1;
    cv::Mat mask(height, width, CV_8UC1);
    const otd_image output = otd_image_of(mask.data, width, height, 1, OTD_UINT8, 0);
    for (size_t n = 0; n < frames.size(); n++) {
        if (n == frames.size() - std::stoul(arguments[5])) begin_count();
        const otd_image input = otd_image_of(frames[n].data, width, height, 3, OTD_UINT8, 0);
        if (!is_otd)
            mog2->apply(frames[n], mask);
        else if (otd_apply(model, &input, nullptr, -1, &output) < OTD_OK)
            return 1;
    }
    end_count();
    otd_free(model);
}
